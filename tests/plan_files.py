"""A small plan in our template, and ways to read any text as a plan with no project."""

from fieldkit.readers.plans import PlanFiles, read_file
from fieldkit.readers.tables import sheets
from fieldkit.rules.plan_import.diff import ImportOptions, revise
from fieldkit.rules.plan_import.planner import Planner

RACKS = """rack,type,site,position,cdu,new_site,new_position,weight_kg,operating_bar,ceiling_bar
A01,nvl72,Hall 1,A01,CDU-1,Zürich,B07,1360,2.5,6
A02,nvl72,Hall 1,A02,CDU-1,Zürich,B08,1410.5,2.5,6
"""
DEVICES = """device,rack,unit,role
gpu-01,A01,11,node
gpu-02,A02,11,node
"""
CABLES = """label,kind,from_rack,from_device,from_port,to_rack,to_device,to_port,length_m,new_length_m
T1,fibre,A01,gpu-01,1,S1,spine,1/1,30,42.5
T2,fibre,A01,gpu-01,2,A02,gpu-02,2,3,3
P1,power,A01,shelf,A,,RPP-1,7,5,5
W1,coolant,A01,manifold,supply,,CDU-1,1,2.5,2.5
W2,coolant,A01,manifold,return,,CDU-1,2,2.5,2.5
"""


def write(folder, **texts):
    paths = [folder / f"{name}.csv" for name in texts]
    for path in paths:
        path.write_text(texts[path.stem], "utf-8")
    return paths


def revised(*contents, maps=(), plans=(), replace=False):
    files = PlanFiles()
    for content in contents:
        read_file(sheets(content.encode() if isinstance(content, str) else content, "f.csv"), maps, files)
    files.errors += files.unreadable
    return revise(
        Planner("project", plans),
        files,
        ImportOptions(["nvl72", "hgx-air"], ["move", "install"], replace=replace),
    )


def cables_of(revision):
    return list({key: cable for change in revision.changes for key, cable in change.cables.items()}.values())


def figures_of(revision):
    return {change.name: change.figures for change in revision.changes if change.figures}


def said(notices):
    return "\n".join(map(str, notices))
