/* XML through expat, for files that need only elements and their attributes. */
#ifndef LYAP_PLANT_ROBOT_XML_H
#define LYAP_PLANT_ROBOT_XML_H

#include "base/error.h"

#include <stddef.h>

#define LYAP_XML_MAX_DEPTH 64
#define LYAP_XML_MAX_NAME 64

struct lyap_xml_element {
    const char *name;
    const char *path; /* "/robot/link/inertial", with each name cut to LYAP_XML_MAX_NAME */
    const char **attributes;
    struct lyap_place place;
};

/* Returns 0 to go on, or -1 with the error filled in. The texts last only for the call. */
typedef int lyap_xml_visitor(void *context, const struct lyap_xml_element *element);

/* Visits each element in the file's order. Entities are refused, so nothing can expand. */
int lyap_xml_visit(const char *path, const char *text, size_t size, lyap_xml_visitor *visit,
                   void *context, struct lyap_error *error);
/* NULL if it is not there. */
const char *lyap_xml_attribute(const struct lyap_xml_element *element, const char *name);

#endif
