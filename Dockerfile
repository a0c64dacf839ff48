# One image for MLflow, serving nodes and the dashboard. PyTorch's wheel brings CUDA, so it runs on GPUs too.
FROM python:3.11-slim

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir "/source[s3]" \
    && useradd --uid 10001 --home-dir /data --create-home plumeline
COPY deploy/mlflow-auth.ini /etc/plumeline/mlflow-auth.ini

USER 10001
WORKDIR /data
ENV PLUMELINE_HOME=/data
CMD ["plumeline", "serve", "--host", "0.0.0.0"]
