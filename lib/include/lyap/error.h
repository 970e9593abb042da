/* How liblyap reports failure: a call returns -1 or NULL and fills in a message. */
#ifndef LYAP_ERROR_H
#define LYAP_ERROR_H

/* For bad input the text reads "file:line: cause" or "file:line:column: cause". */
struct lyap_error {
    char text[1024];
};

#endif
