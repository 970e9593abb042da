lyapinclude_HEADERS += lib/include/lyap/step.h
