# What both projects need beside the checkout's own src/. A test keeps the pins equal to pyproject.toml's.
python: "3.11"
dependencies:
  - filelock~=4.7
  - gitpython~=3.2.1
  - matplotlib~=3.11
  - mlflow~=3.19.0
  - nncf~=3.5
  - numpy~=2.4
  - onnx~=1.24
  - opencv-python-headless~=5.1
  - openvino~=2026.5
  - pillow~=13.0
  - pillow-heif~=1.9
  - psutil~=7.2
  - pycocotools~=2.0.11
  - pydantic~=2.14
  - pydantic-settings~=2.16
  - pyyaml~=6.0
  - requests~=2.34
  - rich~=15.0
  - safetensors~=0.8
  - simplejpeg~=1.9
  - timm~=1.0.32
  - torch~=2.14.1
  - torchvision~=0.29.1
  - typer~=0.35
  - urllib3~=2.8
