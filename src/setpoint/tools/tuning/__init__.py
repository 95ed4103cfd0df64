"""From runs to a tuned table: `winners` picks the best runs, `revision` weighs them against the table's rows, and
`table_text` changes the text around the user's own.
"""
