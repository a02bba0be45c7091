from earlier_cells import check, os, sys


def entry_for(script):
    in_home = os.path.expanduser(script)
    path = os.path.abspath(in_home)
    return {"command": sys.executable, "args": [path]}


await check("05.entry", entry_for)
