/* Reads numbers several times faster than the C library, and in any locale. Real-time safe. */
#ifndef LYAP_WIRE_NUMBER_H
#define LYAP_WIRE_NUMBER_H

/*
 * Reads the JSON number that starts here, to the very double that strtod gives, and returns its
 * end. NULL if there is none, or if it has over 19 digits or is near the ends of a double's range.
 * The text must end with some other character, and the 8 bytes from that one on be readable.
 */
const char *lyap_scan_real(const char *at, double *value);

#endif
