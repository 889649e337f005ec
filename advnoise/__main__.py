from advnoise.cli import main

main()
