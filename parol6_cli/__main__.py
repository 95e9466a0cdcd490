from parol6_cli.main import main

main()
