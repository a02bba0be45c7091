"""A program for `validation.py`. It reads `[schema, value]` from each line, compares them, and says "done".

It does not say whether the value fits. Its only job is to show that the comparison ends.
"""

import json
import sys
from contextlib import suppress

from course_helpers.running.slow_parser import skip_slow_parser


def main() -> None:
    skip_slow_parser()
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    print("ready", flush=True)
    for line in sys.stdin:
        with suppress(Exception):  # a broken schema also ends the comparison, and the caller will report it
            schema, value = json.loads(line)
            dialect = validator_for(schema, default=Draft202012Validator)
            validator = dialect(schema, registry=Registry())  # an empty registry downloads no $ref
            list(validator.iter_errors(value))
        print("done", flush=True)


if __name__ == "__main__":
    main()
