from fairlog.cli import main

main()
