"""Speed and memory, side by side with peers. Run on an idle machine: make bench."""
