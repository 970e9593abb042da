"""Prints the folder in which `make install` puts the package. Usage: site_folder.py PREFIX

That is where this Python looks under the prefix, which Debian names in its own way.
"""

import os
import site
import sys

library = os.path.join(os.path.normpath(sys.argv[1]), "lib")
searched = [folder for folder in site.getsitepackages() if folder.startswith(library)]
usual = os.path.join(library, "python{}.{}".format(*sys.version_info), "site-packages")
print(searched[0] if searched else usual)
