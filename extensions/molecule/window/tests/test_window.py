from tests.support.records import validate


def test_the_two_node_arm_ran_and_passed_its_gate(converged):
    validate(converged)
    arm = converged["window"]["arms"][0]
    assert (arm["verdict"], [rank["node"] for rank in arm["ranks"]]) == ("pass", ["node1", "node2"])
    assert "accuracy.accuracy 1 against floor 1" in arm["receipt"]
    assert arm["ranks"][1]["log_lines"] == ["rank 1 joined"]
    assert len(converged.findings(id="window.logout", status="pass")) == 2


def test_the_load_client_is_found_in_the_image(converged):
    (result,) = [result for result in converged["tasks"]["results"] if result["arm"] == "boxed"]
    assert (result["status"], result["commands"][0][:3]) == ("pass", ["python3", "-m", "guidellm"])
    assert result["load"]["points"][0]["figures"]["mean_output_tokens"] == 4


def test_the_rows_are_where_the_receipt_says(converged, nodes):
    node, directory = converged["window"]["arms"][0]["receipt"].rpartition(" | rows ")[2].split(":")
    assert (
        nodes[node].check_output("sudo cat %s", f"{directory}/tasks/accuracy/rows.jsonl").count('"correct": true') == 2
    )


def test_nothing_is_left_running(nodes):
    for name in ("node1", "node2"):
        assert nodes[name].check_output("sudo docker ps --all --quiet --filter name=railyard.window") == ""
        assert nodes[name].run("pgrep --full 'deployments/[w]indow|[r]ank.py|[o]penai_server'").rc == 1
