# A join of two tables that are both checked, so it has no rules of its own.
table: dw_user_info_all_d
rules: []
