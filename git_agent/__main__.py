from git_agent.cli import main

main()
