# Opt-in tests against real engines. They download many gigabytes, so CI leaves them out.

.PHONY: test-vllm test-parsers

test-vllm: ## Serve SmolLM2 with real vLLM, tensor-parallel across the three lab nodes
	$(BIN)/pytest -q -s tests/engines/test_vllm_in_lab.py

test-parsers: ## Put the generated command lines through the newest vLLM's and SGLang's own parsers
	$(BIN)/pytest -q -s tests/engines/test_official_parsers.py
