#include "plant/robot/xml.h"

#include <expat.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct walk {
    XML_Parser parser;
    const char *file;
    lyap_xml_visitor *visit;
    void *context;
    struct lyap_error *error;
    bool failed;
    int skipped_lines, depth;
    char path[LYAP_XML_MAX_DEPTH * (LYAP_XML_MAX_NAME + 1) + 1];
};

static struct lyap_place here(const struct walk *walk)
{
    int line = (int)XML_GetCurrentLineNumber(walk->parser) + walk->skipped_lines;
    return (struct lyap_place){walk->file, line, 0};
}

static void stop(struct walk *walk)
{
    walk->failed = true;
    XML_StopParser(walk->parser, XML_FALSE);
}

static void on_start(void *data, const char *name, const char **attributes)
{
    struct walk *walk = data;
    if (++walk->depth > LYAP_XML_MAX_DEPTH) {
        lyap_fail_at(walk->error, here(walk), "elements are nested more than %d deep",
                     LYAP_XML_MAX_DEPTH);
        stop(walk);
        return;
    }
    snprintf(strchr(walk->path, 0), LYAP_XML_MAX_NAME + 2, "/%s", name);
    if (walk->visit(walk->context,
                    &(struct lyap_xml_element){name, walk->path, attributes, here(walk)}))
        stop(walk);
}

static void on_end(void *data, const char *name)
{
    struct walk *walk = data;
    (void)name;
    walk->depth--;
    *strrchr(walk->path, '/') = 0;
}

/* Entities and default attributes, which multiply a file's size, are declared only in there. */
static void on_doctype(void *data, const char *name, const char *system, const char *public,
                       int has_declarations)
{
    struct walk *walk = data;
    (void)name, (void)public;
    if (!has_declarations && !system)
        return;
    lyap_fail_at(walk->error, here(walk),
                 "a DOCTYPE that may declare entities is not supported; write them out");
    stop(walk);
}

/* Tags and numbers are ASCII in any encoding that a tool is likely to name. */
static int as_latin_1(void *data, const char *name, XML_Encoding *encoding)
{
    (void)data, (void)name;
    *encoding = (XML_Encoding){0};
    for (int byte = 0; byte < 256; byte++)
        encoding->map[byte] = byte;
    return XML_STATUS_OK;
}

int lyap_xml_visit(const char *path, const char *text, size_t size, lyap_xml_visitor *visit,
                   void *context, struct lyap_error *error)
{
    struct walk walk = {XML_ParserCreate(NULL), path, visit, context, .error = error};
    if (!walk.parser)
        abort();
    /* XML forbids blank lines before its declaration, but the usual readers of URDF do not. */
    size_t at = size >= 3 && !memcmp(text, BYTE_ORDER_MARK, 3) ? 3 : 0;
    for (; at < size && text[at] && strchr(" \t\r\n", text[at]); at++)
        walk.skipped_lines += text[at] == '\n';
    XML_SetUserData(walk.parser, &walk);
    XML_SetElementHandler(walk.parser, on_start, on_end);
    XML_SetStartDoctypeDeclHandler(walk.parser, on_doctype);
    XML_SetUnknownEncodingHandler(walk.parser, as_latin_1, NULL);
    bool parsed = XML_Parse(walk.parser, text + at, (int)(size - at), XML_TRUE) == XML_STATUS_OK;
    if (!parsed && !walk.failed)
        lyap_fail_at(error, here(&walk), "not well-formed XML: %s",
                     XML_ErrorString(XML_GetErrorCode(walk.parser)));
    XML_ParserFree(walk.parser);
    return parsed ? 0 : -1;
}

const char *lyap_xml_attribute(const struct lyap_xml_element *element, const char *name)
{
    for (const char **pair = element->attributes; *pair; pair += 2)
        if (!strcmp(pair[0], name))
            return pair[1];
    return NULL;
}
