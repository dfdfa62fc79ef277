from videoloop.cli import main

main(prog_name="videoloop")
