import sys

from plumeline.core.assets import asset

sys.path.append(str(asset("dashboard")))  # as Streamlit does for the app
