# The container lab. docs/lab.md says what it is and how to add a scenario.

LAB := .venv/bin/python -m tests.lab

.PHONY: lab-up lab-down test-lab test-faults

lab-up: ## Start three container nodes, for inventories/lab
	$(LAB) up

lab-down: ## Remove the container lab
	$(LAB) down
	$(LAB) --light down

test-lab: ## Run the Molecule scenarios in the container lab, or those in SCENARIOS
	$(LAB) test $(SCENARIOS)

test-faults: ## Interrupt deploy and teardown at every step, where CI takes a sample
	EXHAUSTIVE=1 $(LAB) test faults
