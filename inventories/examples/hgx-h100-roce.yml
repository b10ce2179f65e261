---
# Two HGX H100 servers on RoCE, with a subnet for each of eight rails.
# The storage and management NICs are RDMA devices too, and are left out without being named.
railyard:
  hosts:
    hgx1:
    hgx2:
  vars:
    railyard_model: deepseek-ai/DeepSeek-R1
    railyard_engine: vllm
    railyard_image: vllm/vllm-openai:v0.35.0
    railyard_bootstrap: eno1
