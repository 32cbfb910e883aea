from fadecast.cli.main import main

main()
