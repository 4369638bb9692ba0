/*
 * clock.h
 *		Monotonic clocks, in milliseconds.
 */
#ifndef ODPS_CLIENT_CLOCK_H
#define ODPS_CLIENT_CLOCK_H

extern int64 odps_now_ms(void);

/*
 * One that nearly stands still while nobody reads it, as during an idle cursor
 * or a long local sort.  Every wait and pump reads it, so it measures how long
 * the service has had the chance to answer.
 */
extern int64 odps_attended_ms(void);

/* The rest of the time: this one runs only while that one stands still. */
extern int64 odps_absent_ms(void);

#endif
