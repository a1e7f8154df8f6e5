from engram_md.entry import main

main()
