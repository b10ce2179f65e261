---
# Three DGX Sparks with no switch: each node's first socket goes to the next one's second, in six subnets.
# The image needs NCCL 2.30.7 or later, which picks the cable by subnet.
railyard:
  hosts:
    spark1:
    spark2:
    spark3:
  vars:
    railyard_model: Qwen/Qwen3-235B-A22B-FP8
    railyard_engine: vllm
    railyard_image: vllm/vllm-openai:v0.35.0
