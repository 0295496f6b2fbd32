echo "$1" | cut -d ' ' -f 2-
