"""Shows the results, as Markdown tables and as JSON."""

import operator
import statistics

from machines import LWK
from rows import median

FORMAT_VERSION = 1
SERVICES = ("far", "pvas", "parallel-io", "devices")
ALL_CPUS = "Counts on all CPUs"
WHOLE_NODE = "A whole node"
COMMUNICATION = "Communication"
CARD = "An attached card"
APART = ("polls", "trips", "doorbells")
SIGNS = {operator.le: "<=", operator.lt: "<", operator.ge: ">="}


def number(value):
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(header, lines, aligned):
    if not aligned:
        head, *body = (f"| {' | '.join(line)} |" for line in (header, *lines))
        return "\n".join([head, "|---" * len(header) + "|", *body])
    widths = [max(len(cell) for cell in column) for column in zip(header, *lines)]
    rule = ["-" * width for width in widths]
    return "\n".join("| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths)) + " |"
                     for line in (header, rule, *lines))


def heading(system):
    return "LWK" if system == LWK else system.capitalize()


def section_of(row):
    if row.on_all_cpus:
        return ALL_CPUS
    if row.name.startswith("node/"):
        return WHOLE_NODE
    if row.name.startswith("comm/"):
        return COMMUNICATION
    if row.name.startswith("card/"):
        return CARD
    return "Services" if row.name.split("/")[0] in SERVICES else "Counts" if row.counted else "Times"


def judge(row, systems, results):
    values = row.values(systems, results)
    judged = row.judged(values)
    apart = {metric: median(results[row.cases[0], LWK], metric) for metric in APART} if row.on_all_cpus else {}
    if any(results[case, system].failure for case in row.cases for system in systems):
        verdict = "FAILED"
    elif judged is None:
        verdict = "not measured"
    elif row.limit is None:
        verdict = "-"
    else:
        few_trips = row.most_trips is None or apart["trips"] <= row.most_trips
        verdict = "holds" if row.holds(judged, row.limit) and few_trips else "MISS"
    subject = "excess" if row.by_excess else "ratio" if row.against_linux else "LWK"
    target = f"{subject} {SIGNS[row.holds]} {number(row.limit)}"
    if row.most_trips is not None:
        target += f", trips <= {row.most_trips}"
    return {"name": row.name, "title": row.title, "section": section_of(row), "unit": row.unit, "values": values,
            "ratio": judged if subject == "ratio" else None, "excess": judged if row.by_excess else None, **apart,
            "target": "-" if row.limit is None else target,
            "verdict": verdict}


def summarise(rows, systems, results, circumstances):
    cases = {}
    for (case, system), result in results.items():
        if result.samples or result.failure:
            cases.setdefault(case.name, {})[system] = {"samples": result.samples, "failure": result.failure or None}
    return {
        "version": FORMAT_VERSION, **circumstances, "systems": systems,
        "rows": [judge(row, systems, results) for row in rows],
        "counters": {"windows": sum(result.checked_windows for result in results.values()),
                     "disagreements": [{"case": case.name, **window} for (case, _), result in results.items()
                                       for window in result.disagreements]},
        "cases": cases,
    }


def spread(times_ns):
    if not times_ns:
        return "-"
    middle = statistics.median(times_ns)
    unit, scale = next((pair for pair in (("s", 1e9), ("ms", 1e6), ("us", 1e3)) if middle >= pair[1]), ("ns", 1))
    text = f"{number(middle / scale)} {unit}"
    if len(times_ns) > 1:
        low, _, high = statistics.quantiles(times_ns, method="inclusive")
        text += f" ({number(low / scale)}-{number(high / scale)})"
    return text


def rows_as_table(rows, systems, apart, aligned):
    named = dict.fromkeys(name for row in rows for name in row["values"])
    rivals = [name for name in named if name not in systems]
    systems = [system for system in systems if system in named]
    header = ["Row", "Work", "Unit", *rivals, *map(heading, systems), *map(str.capitalize, apart), "Ratio", "Target",
              "Verdict"]
    lines = [[row["name"], row["title"], row["unit"], *(number(row["values"].get(name)) for name in rivals + systems),
              *(number(row[metric]) for metric in apart),
              number(row["ratio"]) if row["excess"] is None else f"{row['excess']:+,.0f}",
              row["target"], row["verdict"].replace("MISS", "**MISS**")] for row in rows]
    return table(header, lines, aligned)


def as_text(summary, aligned):
    systems = summary["systems"]
    headings = [heading(system) for system in systems]
    parts = [f"{summary['machine']}. Host: {summary['host']['cpus']} CPUs of {summary['host']['model']}, "
             f"load average {summary['host']['load_before']:.1f} before the run."]
    for section in ("Counts", ALL_CPUS, WHOLE_NODE, "Times", "Services", COMMUNICATION, CARD):
        if rows := [row for row in summary["rows"] if row["section"] == section]:
            parts += [f"## {section}", rows_as_table(rows, systems, APART if section == ALL_CPUS else (), aligned)]
    times = {name: [by_system.get(system, {"samples": {}})["samples"].get("ns") for system in systems]
             for name, by_system in summary["cases"].items()}
    if lines := [[name, *map(spread, columns)] for name, columns in times.items() if any(columns)]:
        parts += ["## Spreads", f"Medians and quartiles over {summary['rounds']} interleaved rounds.",
                  table(["Case", *headings], lines, aligned)]
    if windows := summary["counters"]["windows"]:
        agreeing = windows - len(summary["counters"]["disagreements"])
        parts.append(f"The LWK's own counters agree with the plugin in {agreeing} of {windows} windows.")
    return "\n\n".join(parts)


def profile_as_text(title, hotspots, operations, most, unit="instructions"):
    total = sum(hotspots.values())
    lines = [f"{title}: {number(total / operations)} {unit} for each operation"]
    lines += [f"{number(count / operations):>12} {count / total:6.1%}  {name}"
              for name, count in hotspots.most_common(most)]
    return "\n".join(lines) + "\n"
