from rundelta.cli.main import main

main()
