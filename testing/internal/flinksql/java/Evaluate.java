import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.CloseableIterator;

/**
 * Prints the text of each of some expressions. The first argument is a script that declares tables. The second is a
 * file with a zone, a table and an expression on each line, between tabs. A line of output has the expression's
 * number and its answer, which is \N for NULL, \E for a failure, and \R if Flink refuses the expression.
 */
public final class Evaluate {
  /** A job takes about a second, so each computes many expressions. One that fails is run again in halves. */
  private static final int PER_JOB = 40;

  private record Question(int number, String table, String expression) {}

  private static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);

  public static void main(String[] args) throws Exception {
    TableEnvironment tables = Run.run(Files.readString(Path.of(args[0])));
    Map<List<String>, List<Question>> groups = new LinkedHashMap<>();
    int number = 0;
    for (String line : Files.readAllLines(Path.of(args[1]))) {
      String[] fields = line.split("\t", 3);
      Question question = new Question(number++, fields[1], fields[2]);
      try {
        tables.sqlQuery(query(List.of(question)));
        groups.computeIfAbsent(List.of(fields[0], fields[1]), key -> new ArrayList<>()).add(question);
      } catch (Exception | AssertionError refusal) {
        OUT.println(question.number + "\t\\R");
      }
    }
    groups.forEach((key, questions) -> {
      tables.getConfig().setLocalTimeZone(ZoneId.of(key.get(0)));
      for (int i = 0; i < questions.size(); i += PER_JOB) {
        answer(tables, questions.subList(i, Math.min(i + PER_JOB, questions.size())));
      }
    });
    System.exit(0);
  }

  private static String query(List<Question> questions) {
    return questions.stream()
        .map(question -> "CAST((" + question.expression + ") AS STRING)")
        .collect(Collectors.joining(", ", "SELECT ", " FROM " + questions.get(0).table));
  }

  private static void answer(TableEnvironment tables, List<Question> questions) {
    Row row;
    try (CloseableIterator<Row> rows = tables.executeSql(query(questions)).collect()) {
      row = rows.next();
    } catch (Exception | AssertionError failure) {
      if (questions.size() == 1) {
        OUT.println(questions.get(0).number + "\t\\E");
      } else {
        answer(tables, questions.subList(0, questions.size() / 2));
        answer(tables, questions.subList(questions.size() / 2, questions.size()));
      }
      return;
    }
    for (int i = 0; i < questions.size(); i++) {
      OUT.println(questions.get(i).number + "\t" + escape((String) row.getField(i)));
    }
  }

  private static String escape(String text) {
    return text == null ? "\\N" : text.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n");
  }
}
