# One image for MLflow, serving nodes and the dashboard. PyTorch's wheel brings CUDA, so it runs on GPUs too.
FROM python:3.11-slim

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir "/source[s3]" \
    && useradd --uid 10001 --home-dir /data --create-home plumeline
COPY deploy/mlflow-auth.ini /etc/plumeline/mlflow-auth.ini

USER 10001
WORKDIR /data
# GKE mounts the NVIDIA driver there, and does not tell the linker.
ENV PLUMELINE_HOME=/data LD_LIBRARY_PATH=/usr/local/nvidia/lib64
CMD ["plumeline", "serve", "--host", "0.0.0.0"]
