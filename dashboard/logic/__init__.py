"""What the pages work out, without Streamlit."""
