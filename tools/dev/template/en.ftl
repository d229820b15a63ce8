# For another language, put a file such as de.ftl beside this one.
welcome = Each coin is worth { $points } points.
