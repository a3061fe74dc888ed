apt_need espeak-ng
conda_need python-lint ruff mypy
conda_need python-oldest python=3.9
