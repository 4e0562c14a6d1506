from solscreen.cli.app import main

main()
