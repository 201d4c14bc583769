from warpproof.cli import main

main()
