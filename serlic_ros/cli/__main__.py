from serlic_ros.cli import main

main()
