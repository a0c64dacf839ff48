from plumeline.cli.main import main

main()
