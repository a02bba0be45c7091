from course_helpers.cli import main

main(prog_name="mcp-course")
