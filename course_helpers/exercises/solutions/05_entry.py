from earlier_cells import check, os, sys


def entry_for(script):
    return {
        "command": sys.executable,
        "args": [os.path.abspath(os.path.expanduser(script))],
    }


await check("05.entry", entry_for)
