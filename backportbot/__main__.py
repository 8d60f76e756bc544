from backportbot.cli.app import main

main()
