/*
 * select_text.c
 *	  Decides how a remote SELECT is written, and what its columns are called.
 */
#include "postgres.h"

#include "deparse/select_text.h"

/* The service keeps a result as a table, which has at most this many columns. */
#define MAX_COLUMNS 1200

int
odps_select_list_add(List **columns, OdpsSql *column)
{
	ListCell *cell;

	foreach(cell, *columns)
	{
		if (lfirst(cell) == column)
			return foreach_current_index(cell);
	}
	*columns = lappend(*columns, column);
	return list_length(*columns) - 1;
}

OdpsSql *
odps_select_list_column(OdpsSql *alias, int position)
{
	return odps_sql("$1.c$2", alias, odps_sql_integer(position + 1));
}

static OdpsSql *
write_select_list(List *columns)
{
	List *items = NIL;

	for (int i = 0; i < list_length(columns); i++)
		items =
			lappend(items, odps_sql("$1 AS c$2", list_nth(columns, i), odps_sql_integer(i + 1)));
	return odps_sql_join(items, ", ");
}

static OdpsSql *
add_clause(OdpsSql *sql, const char *keyword, List *items, const char *separator)
{
	if (items == NIL)
		return sql;
	return odps_sql("$1 $2 $3", sql, odps_sql_text(keyword), odps_sql_join(items, separator));
}

static bool
has_aggregate(const OdpsSelect *select, List *columns)
{
	ListCell *cell;

	foreach(cell, columns)
	{
		if (list_member_ptr(select->aggregates, lfirst(cell)))
			return true;
	}
	return false;
}

OdpsSql *
odps_select_write(const OdpsSelect *select, List *columns)
{
	List *all = list_copy(columns);
	List *order = NIL;
	List *wanted = NIL;
	OdpsSql *alias;
	OdpsSql *sql;
	ListCell *cell;

	/* Without keys, only an aggregate makes the rows one group. */
	if (select->grouped && select->keys == NIL && !has_aggregate(select, all))
		all = lappend(all, odps_sql_text("COUNT(*)"));

	/* ORDER BY takes only the names in the select list. */
	foreach(cell, select->order)
	{
		const OdpsSortKey *key = lfirst(cell);

		order = lappend(order, odps_sql("c$1 $2",
										odps_sql_integer(odps_select_list_add(&all, key->sql) + 1),
										odps_sql_text(key->direction)));
	}
	if (list_length(all) > MAX_COLUMNS)
		return NULL;
	sql = odps_sql("SELECT $1 FROM $2", write_select_list(all), select->from);
	sql = add_clause(sql, "WHERE", select->where, " AND ");
	sql = add_clause(sql, "GROUP BY", select->keys, ", ");
	sql = add_clause(sql, "HAVING", select->having, " AND ");
	sql = add_clause(sql, "ORDER BY", order, ", ");
	if (select->limit > 0)
		sql = odps_sql_limit(sql, select->limit);
	if (list_length(all) == list_length(columns))
		return sql;

	alias = odps_sql_alias();
	for (int i = 0; i < list_length(columns); i++)
		wanted = lappend(wanted, odps_select_list_column(alias, i));
	return odps_sql("SELECT $1 FROM ($2) $3", write_select_list(wanted), sql, alias);
}

bool
odps_select_may_repeat(const OdpsSelect *select)
{
	const OdpsSql *sql = odps_select_write(select, list_make1(odps_sql_text("1")));

	return sql != NULL && !sql->has_limit;
}
