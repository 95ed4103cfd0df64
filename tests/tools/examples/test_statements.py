from setpoint import check_examples


def test_example_with_unindented_comments_inside_a_class(write):
    """https://github.com/Erotemic/xdoctest/issues/184"""
    write(
        "spaced.py",
        '''
        def counter():
            """Count.

            Example:
                >>> class Counter:
                >>> #
                >>>     def reset(self):
                >>>         ...
                >>> #
                >>>     def total(self):
                >>>         return 3
                >>> #
                >>> Counter().total()
                3
            """
        ''',
    )
    assert [each.status for each in check_examples("spaced.py")] == ["passed"]


def test_a_lone_carriage_return_in_a_script(write):
    script = ["# doctest: +ELLIPSIS", r"x = 1\ry = 2\rz = 3\rprint(x + y + z)", "#> 6"]
    write("m.py", "\n".join(["'''", "```python", *script, "```", "'''"]))
    assert [each.status for each in check_examples("m.py")] == ["passed"]
