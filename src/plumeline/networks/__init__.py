"""DCNFYOLO and BEPA-Net."""
