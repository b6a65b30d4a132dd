"""`warehouse export`. The Alloy Analyzer runs where ALLOY_JAR names its jar, and takes minutes."""

import os
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from check import projects

with_each_project = pytest.mark.parametrize("project", [projects.bookshop, projects.library])
needs_alloy = pytest.mark.skipif("ALLOY_JAR" not in os.environ, reason="ALLOY_JAR is not set")


def export(transvase, kind):
    return transvase("warehouse", "export", "--format", kind).stdout


def graph(transvase):
    tasks = transvase.json("warehouse", "export", "--format", "mermaid")["tasks"]
    return tasks, {(need, task["id"]) for task in tasks for need in task["needs"]}


def analyze(transvase, model, pattern=".*"):
    """Each command's name, with whether it met its `expect`."""
    done = subprocess.run(["java", "-cp", os.environ["ALLOY_JAR"],
                           Path(__file__).with_name("RunCommands.java"),
                           transvase.write("model.als", model), pattern],
                          text=True, capture_output=True, check=True)
    lines = [line.split() for line in done.stdout.splitlines()]
    assert [line for line in lines if line[0] == "warning"] == []
    return {line[1]: line[2] == line[3] for line in lines if line[0] in ("run", "check")}


def test_the_graph_has_the_edges_that_matter_and_no_idle_ones(transvase):
    projects.bookshop(transvase)
    tasks, _ = graph(transvase)
    needs = {task["name"]: {tasks[need]["name"] for need in task["needs"]} for task in tasks}
    assert needs["resolve keys of orders from sakila.orders_view"] == {
        "screen orders from sakila.orders_view", "load dimension book", "load dimension customer"}
    assert needs["load dimension book"] == {"conciliate book"}
    assert needs["capture book from sakila.book"] == set()


@with_each_project
def test_mermaid_draws_the_graph(transvase, project):
    project(transvase)
    tasks, edges = graph(transvase)
    text = export(transvase, "mermaid")
    labels = re.findall(r'^    task\d+\["([^"<>&]*)"\]$', text, re.M)
    assert [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for label in labels] == \
        [task["name"] for task in tasks]
    assert {(int(a), int(b)) for a, b in re.findall(r"task(\d+) --> task(\d+)", text)} == edges


@with_each_project
def test_bpmn_runs_each_task_once_after_those_it_needs(transvase, project):
    project(transvase)
    tasks, edges = graph(transvase)
    root = ElementTree.fromstring(export(transvase, "bpmn"))
    elements = {element.get("id"): element for element in root.find("{*}process")}
    assert {drawn.get("bpmnElement") for drawn in root.find(".//{*}BPMNPlane")} == set(elements)
    assert [task.get("name") for task in root.findall(".//{*}task")] == [t["name"] for t in tasks]
    flows = [(flow.get("sourceRef"), flow.get("targetRef"))
             for flow in root.findall(".//{*}sequenceFlow")]
    tokens, order = {flow for flow in flows if flow[0] == "start"}, []
    while tokens:
        node = next(node for _, node in sorted(tokens, reverse=True)
                    if "Gateway" not in elements[node].tag
                    or all(flow in tokens for flow in flows if flow[1] == node))
        arrived = sorted(flow for flow in tokens if flow[1] == node)
        tokens -= set(arrived if "Gateway" in elements[node].tag else arrived[:1])
        tokens |= {flow for flow in flows if flow[0] == node}
        order.append(node)
    assert sorted(order) == sorted(name for name in elements if not re.match("flow|start$", name))
    assert all(order.index(f"task{a}") < order.index(f"task{b}") for a, b in edges)
    assert order[-1] == "end"


@with_each_project
def test_the_alloy_model_has_commands_for_every_task(transvase, project):
    project(transvase)
    tasks, _ = graph(transvase)
    model = export(transvase, "alloy")
    assert model.isascii()
    assert len(re.findall(r"^run \w+_has_an_effect .* expect 1$", model, re.M)) == len(tasks)
    assert len(re.findall(r"^check Task_\w+ .* expect 0$", model, re.M)) == 3 * len(tasks)
    assert model.endswith(f"{len(tasks) + 1} steps expect 1\n")


def test_a_format_is_needed(transvase):
    projects.bookshop(transvase)
    assert "--format alloy" in transvase.error("warehouse", "export")
    assert "mermaid" in transvase.error("warehouse", "export", "--format", "mermid")


@needs_alloy
@with_each_project
def test_the_analyzer_meets_every_expectation(transvase, project):
    project(transvase)
    model = export(transvase, "alloy")
    results = analyze(transvase, model)
    assert len(results) == len(re.findall(r" expect [01]$", model, re.M))
    assert [name for name, met in results.items() if not met] == []


@needs_alloy
@pytest.mark.parametrize("right, wrong, command", [
    ("  + Task_resolve_keys_of_sales_from_shop_sale -> Task_load_dimension_product\n", "",
     "Task_resolve.*_is_complete"),
    (" + (claims_product - winners_product)", "", "Task_conciliate.*_is_complete"),
    ("order_product/lt[rival, k]", "rival = k", "Task_conciliate.*_is_consistent"),
    ("written = batch - deleted", "written = batch", "Task_load_facts.*_keeps_data"),
])
def test_the_analyzer_catches_a_spoilt_model(transvase, right, wrong, command):
    projects.mistakes(transvase)
    model = export(transvase, "alloy")
    assert model.count(right) == 1
    assert list(analyze(transvase, model.replace(right, wrong), command).values()) == [False]
