---
# Two DGX Sparks joined by one cable. Each socket shows as two RDMA devices; give both an address.
railyard:
  hosts:
    spark1:
    spark2:
  vars:
    railyard_model: Qwen/Qwen3-32B
    railyard_engine: vllm
    railyard_image: vllm/vllm-openai:v0.35.0
