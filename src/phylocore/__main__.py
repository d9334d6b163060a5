from phylocore.interruption import ending_on_ctrl_c


def main() -> None:
    with ending_on_ctrl_c():
        from phylocore import cli

        cli.main()


if __name__ == "__main__":
    main()
