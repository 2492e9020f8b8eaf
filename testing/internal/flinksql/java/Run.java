import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/** Runs each of the scripts that it is given on an embedded Flink. A semicolon at the end of a line ends a statement. */
public final class Run {
  private static final Pattern SET = Pattern.compile("SET '(.*)' = '(.*)';\n");

  public static void main(String[] scripts) {
    int status = 0;
    for (String script : scripts) {
      try {
        run(Files.readString(Path.of(script)));
      } catch (Exception failure) {
        System.err.println(script + " failed:");
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
          System.err.println("  " + cause);
        }
        status = 1;
      }
    }
    System.exit(status);
  }

  static TableEnvironment run(String script) throws Exception {
    Configuration settings = new Configuration();
    Matcher sets = SET.matcher(script);
    while (sets.find()) {
      settings.setString(sets.group(1), sets.group(2));
    }
    TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.newInstance().withConfiguration(settings).build());
    for (String statement : sets.replaceAll("").split(";\n")) {
      tables.executeSql(statement).await();
    }
    return tables;
  }
}
