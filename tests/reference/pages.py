"""Writes docs/reference from the roles' argument specs, the modules' documentation and the checks."""

import ast
import re
from pathlib import Path

import yaml

from ansible_collections.railyard.cluster.plugins.plugin_utils.core.checks import all_checks

ROOT = Path(__file__).parents[2]
DIRECTORY = ROOT / "docs/reference"
NOTICE = "<!-- Written by `make reference`; change the source, not this file. -->\n"


def pages():
    return {"variables.md": variables(), "modules.md": modules(), "findings.md": findings()}


def constants(path):
    """The text constants of a plugin's file, parsed as YAML."""
    assignments = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Assign))
    wanted = ("DOCUMENTATION", "EXAMPLES", "RETURN")
    return {
        node.targets[0].id: node.value.value for node in assignments if getattr(node.targets[0], "id", "") in wanted
    }


def documentation(path):
    """A module's documentation, with its fragments' options and attributes."""
    found = yaml.safe_load(constants(path)["DOCUMENTATION"])
    fragments = found.get("extends_documentation_fragment", [])
    for name in [fragments] if isinstance(fragments, str) else fragments:
        fragment = ROOT / "plugins/doc_fragments" / f"{name.rpartition('.')[2]}.py"
        for part, entries in yaml.safe_load(constants(fragment)["DOCUMENTATION"]).items():
            found[part] = found.get(part, {}) | entries
    return found


def prose(description):
    text = description if isinstance(description, str) else " ".join(description)
    text = re.sub(r"\b(?:C|V|O|E|M|RV|P)\(((?:\\.|[^)])*)\)", r"`\1`", text)
    return re.sub(r"\b(?:I|B|U)\(([^)]*)\)", r"\1", " ".join(text.split()))


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def option_rows(options, prefix=""):
    for name, spec in options.items():
        kind = spec.get("type", "str") + (f" of {spec['elements']}" if "elements" in spec else "")
        default = yaml.safe_dump(spec["default"], default_flow_style=True, width=999) if "default" in spec else ""
        default = default.removesuffix("...\n").strip()
        choices = f" One of {', '.join(f'`{choice}`' for choice in spec['choices'])}." if "choices" in spec else ""
        shown = "required" if spec.get("required") else default and f"`{default}`"
        yield (
            f"`{prefix}{name}`",
            kind + ", secret" * bool(spec.get("no_log")),
            shown,
            prose(spec["description"]) + choices,
        )
        yield from option_rows(spec.get("options") or spec.get("suboptions") or {}, f"{prefix}{name}.")


def return_rows(values, prefix=""):
    for name, spec in values.items():
        yield f"`{prefix}{name}`", spec["type"], prose(spec["description"])
        yield from return_rows(spec.get("contains", {}), f"{prefix}{name}.")


def variables():
    parts = [NOTICE + "# Roles and variables\n\nA variable applies to every flow that includes its role's work.\n"]
    for path in sorted(ROOT.glob("roles/*/meta/argument_specs.yml")):
        role = yaml.safe_load(path.read_text())["argument_specs"]["main"]
        parts.append(
            f"## {path.parents[1].name}\n\n{role['short_description']}. {prose(role.get('description', ''))}\n"
        )
        if role.get("options"):
            parts.append(table(("Variable", "Type", "Default", "Meaning"), option_rows(role["options"])))
    return "\n".join(parts)


def modules():
    parts = [NOTICE + "# Modules\n\n`ansible-doc railyard.cluster.NAME` shows the same, with examples.\n"]
    for path in sorted(ROOT.glob("plugins/modules/*.py")):
        module = documentation(path)
        parts.append(f"## {path.stem}\n\n{module['short_description']}. {prose(module['description'])}\n")
        if module.get("options"):
            parts.append(table(("Option", "Type", "Default", "Meaning"), option_rows(module["options"])))
        if returned := yaml.safe_load(constants(path)["RETURN"]):
            parts.append(table(("Returns", "Type", "Meaning"), return_rows(returned)))
    return "\n".join(parts)


def findings():
    def effect(check):
        return "warns" if not check.blocking else "stops" if check.waivable else "stops, no waiver"

    rows = [(f"`{name}`", check.claim, effect(check), check.advice) for name, check in sorted(all_checks().items())]
    introduction = (
        "# Findings\n\n"
        "A check that *stops* ends the run when it fails or cannot be measured, unless `railyard_waive` lists its id.\n"
        "One that *warns* stops the run only with `railyard_strict`.\n\n"
    )
    return NOTICE + introduction + table(("Id", "Passes when", "Otherwise", "Cause and fix"), rows)
