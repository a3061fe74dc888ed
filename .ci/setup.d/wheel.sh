# shellcheck shell=bash
# The oldest Python that the package supports. Other files here ask for uv, ruff, mypy and an MCP client.
conda_need python-package python=3.10 pip
