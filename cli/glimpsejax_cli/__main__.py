"""`python -m glimpsejax_cli`."""

from glimpsejax_cli.app import main

if __name__ == "__main__":
    main()
