/*
 * template.c
 *	  Stores remote SQL in a plan, and fills in its holes at execution.
 *
 * A template lists Strings and holes.  A hole is a list of two: its numbers,
 * and for a test the template of the operand.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"

#include "deparse/literal.h"
#include "deparse/sql.h"
#include "deparse/template.h"

#define MAX_STATEMENT_LENGTH (2 * 1024 * 1024)

/* A filter leaves room for the rest of its statement. */
#define MAX_FILTER_LENGTH (MAX_STATEMENT_LENGTH - 512 * 1024)

/* The numbers of a hole */
enum
{
	HOLE_KIND,
	HOLE_POSITION,
	HOLE_COMPARISON,
	HOLE_LIST,
	HOLE_LOOSE,
	HOLE_ANY_ZONE,
	HOLE_REMOTE_KIND,
	HOLE_PRECISION,
	HOLE_SCALE,
	HOLE_VALUE_TYPE,
	HOLE_ORDER_PROC,
	HOLE_NUMBERS
};

typedef struct Setting
{
	char *name;
	char *value;
} Setting;

/* Projects differ in their defaults, so a statement relies on none of them. */
static const Setting settings[] = {
	{"odps.sql.type.system.odps2", "true"},
	{"odps.sql.decimal.odps2", "true"},
	{"odps.sql.hive.compatible", "false"}, /* an overflow is an error */
	{"odps.sql.udf.strict.mode", "true"},  /* and so is a failed cast */
	{"odps.sql.timezone", "UTC"},
	{"odps.sql.bigquery.compatible", "false"},
	{"odps.sql.validate.orderby.limit", "false"},
	{"odps.sql.type.json.enable", "true"},
	{"odps.sql.decimal2.extended.scale.enable", "true"},
};

typedef struct Builder
{
	const OdpsSqlHoles *holes;
	bool filter;
	List *template;
	StringInfoData text; /* since the last hole */
} Builder;

static List *build_template(const OdpsSql *sql, const OdpsSqlHoles *holes, bool filter);
static char *render(List *template, const NullableDatum *values, List *from_items);

static int
position_of(List *list, const void *member, bool is_node)
{
	ListCell *cell;

	foreach(cell, list)
	{
		if (lfirst(cell) == member || (is_node && equal(lfirst(cell), member)))
			return foreach_current_index(cell);
	}
	elog(ERROR, "remote SQL has a hole that was not listed");
}

static void
end_text(Builder *builder)
{
	if (builder->text.len > 0)
		builder->template = lappend(builder->template, makeString(pstrdup(builder->text.data)));
	resetStringInfo(&builder->text);
}

static void
add_hole(Builder *builder, const OdpsSql *sql, int position)
{
	const OdpsTest *test = &sql->test;
	const int numbers[HOLE_NUMBERS] = {
		[HOLE_KIND] = sql->kind,
		[HOLE_POSITION] = position,
		[HOLE_COMPARISON] = test->comparison,
		[HOLE_LIST] = test->list,
		[HOLE_LOOSE] = test->loose,
		[HOLE_ANY_ZONE] = test->any_zone,
		[HOLE_REMOTE_KIND] = test->kind,
		[HOLE_PRECISION] = test->precision,
		[HOLE_SCALE] = test->scale,
		[HOLE_VALUE_TYPE] = (int) test->value_type,
		[HOLE_ORDER_PROC] = (int) test->order_proc,
	};
	List *packed = NIL;
	List *operand = NIL;

	for (int i = 0; i < HOLE_NUMBERS; i++)
		packed = lappend_int(packed, numbers[i]);
	if (sql->kind == ODPS_SQL_TEST)
		operand = build_template(linitial(sql->parts), builder->holes, builder->filter);
	end_text(builder);
	builder->template = lappend(builder->template, list_make2(packed, operand));
}

static void
add_piece(Builder *builder, const OdpsSql *sql)
{
	ListCell *cell;

	check_stack_depth();
	switch (sql->kind)
	{
		case ODPS_SQL_TEXT:
			appendStringInfoString(&builder->text, sql->text);
			break;
		case ODPS_SQL_PARTS:
			foreach(cell, sql->parts)
				add_piece(builder, lfirst(cell));
			break;
		case ODPS_SQL_ALIAS:
			appendStringInfoString(&builder->text, ODPS_FILTER_ALIAS);
			if (!builder->filter)
				appendStringInfo(&builder->text, "%d",
								 position_of(builder->holes->aliases, sql, false) + 1);
			break;
		case ODPS_SQL_SOURCE:
			add_hole(builder, sql, position_of(builder->holes->sources, sql->source, false));
			break;
		case ODPS_SQL_VALUE:
		case ODPS_SQL_TEST:
			add_hole(builder, sql, position_of(builder->holes->values, sql->value, true));
			break;
	}
}

static List *
build_template(const OdpsSql *sql, const OdpsSqlHoles *holes, bool filter)
{
	Builder builder = {.holes = holes, .filter = filter};

	initStringInfo(&builder.text);
	add_piece(&builder, sql);
	end_text(&builder);
	return builder.template;
}

List *
odps_template_build(const OdpsSql *sql, bool filter)
{
	OdpsSqlHoles holes = odps_sql_holes(sql);

	return build_template(sql, &holes, filter);
}

static char *
render_test(List *numbers, const char *operand, const NullableDatum *values)
{
	int position = list_nth_int(numbers, HOLE_POSITION);
	OdpsTest test = {
		.comparison = list_nth_int(numbers, HOLE_COMPARISON),
		.list = list_nth_int(numbers, HOLE_LIST),
		.loose = list_nth_int(numbers, HOLE_LOOSE),
		.any_zone = list_nth_int(numbers, HOLE_ANY_ZONE),
		.kind = list_nth_int(numbers, HOLE_REMOTE_KIND),
		.precision = list_nth_int(numbers, HOLE_PRECISION),
		.scale = list_nth_int(numbers, HOLE_SCALE),
		.value_type = (Oid) list_nth_int(numbers, HOLE_VALUE_TYPE),
		.order_proc = (Oid) list_nth_int(numbers, HOLE_ORDER_PROC),
	};
	char *text;

	if (operand == NULL)
		return NULL;
	if (values == NULL && test.list)
		return psprintf("(%s %s ($%d))", operand, test.comparison == ODPS_EQUAL ? "IN" : "NOT IN",
						position + 1);
	if (values == NULL)
		return psprintf("(%s %s $%d)", operand, odps_comparison_names[test.comparison],
						position + 1);
	text = odps_render_test(&test, operand, values[position]);
	return text == NULL && test.loose ? "TRUE" : text;
}

static char *
render_hole(List *hole, const NullableDatum *values, List *from_items)
{
	List *numbers = linitial(hole);
	OdpsSqlKind kind = list_nth_int(numbers, HOLE_KIND);
	int position = list_nth_int(numbers, HOLE_POSITION);

	if (kind == ODPS_SQL_SOURCE)
		return list_nth(from_items, position);
	if (kind == ODPS_SQL_TEST)
		return render_test(numbers, render(lsecond(hole), values, from_items), values);
	if (values == NULL)
		return psprintf("$%d", position + 1);
	return odps_literal(list_nth_int(numbers, HOLE_REMOTE_KIND), values[position]);
}

/* Returns NULL if the text is too long. */
static char *
render(List *template, const NullableDatum *values, List *from_items)
{
	StringInfoData sql;
	ListCell *cell;

	check_stack_depth();
	initStringInfo(&sql);
	foreach(cell, template)
	{
		Node *piece = lfirst(cell);
		const char *text =
			IsA(piece, String) ? strVal(piece) : render_hole((List *) piece, values, from_items);

		if (text == NULL || sql.len + strlen(text) > MAX_STATEMENT_LENGTH)
			return NULL;
		appendStringInfoString(&sql, text);
	}
	return sql.data;
}

char *
odps_template_render(List *template, const NullableDatum *values, List *from_items)
{
	char *sql = render(template, values, from_items);

	if (from_items == NIL)
		return sql != NULL && strlen(sql) <= MAX_FILTER_LENGTH ? sql : pstrdup("TRUE");
	if (sql == NULL)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("values in the query are too long for a MaxCompute statement"),
				errhint("Pass shorter values, or set the option pushdown to 'never'."));
	return sql;
}

List *
odps_template_settings(void)
{
	List *list = NIL;

	for (size_t i = 0; i < lengthof(settings); i++)
		list = lappend(list,
					   makeDefElem(settings[i].name, (Node *) makeString(settings[i].value), -1));
	return list;
}
