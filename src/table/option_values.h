/*
 * option_values.h
 *	  Parsers for the kinds of option value.  Each stores at "target", or raises.
 */
#ifndef ODPS_TABLE_OPTION_VALUES_H
#define ODPS_TABLE_OPTION_VALUES_H

#include "table/options.h"

typedef void OdpsOptionParser(const OdpsOption *option, char *value, void *target);

extern OdpsOptionParser odps_parse_line;	  /* char *: one line, not empty */
extern OdpsOptionParser odps_parse_prefix;	  /* char *: may be empty */
extern OdpsOptionParser odps_parse_endpoint;  /* char * */
extern OdpsOptionParser odps_parse_region;	  /* char * */
extern OdpsOptionParser odps_parse_proxy;	  /* char * */
extern OdpsOptionParser odps_parse_zone;	  /* char * */
extern OdpsOptionParser odps_parse_query;	  /* char * */
extern OdpsOptionParser odps_parse_partition; /* char * */
extern OdpsOptionParser odps_parse_as_of;	  /* char * */
extern OdpsOptionParser odps_parse_bool;	  /* bool */
extern OdpsOptionParser odps_parse_choice;	  /* OdpsChoice */
extern OdpsOptionParser odps_parse_enum;	  /* an enum */
extern OdpsOptionParser odps_parse_streams;	  /* int */
extern OdpsOptionParser odps_parse_timeout;	  /* int: milliseconds, above 0 */
extern OdpsOptionParser odps_parse_duration;  /* int: milliseconds */
extern OdpsOptionParser odps_parse_size;	  /* int64: bytes */
extern OdpsOptionParser odps_parse_settings;  /* List *: appended to */

#endif
