"""The tools that Plumeline is measured against. Only these files may import Ultralytics."""
